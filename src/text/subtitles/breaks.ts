/** Penalties for a break between two words. The rules are those of broadcasters' subtitling guides. */
import { maxBy } from "../../core/arrays.js";
import { endsSentence } from "../sentences.js";
import type { SpacedWord } from "../transcript.js";

/** By language: articles, prepositions and conjunctions, which open a phrase; then words that bind to the next. */
const FUNCTION_WORDS: Readonly<Record<string, readonly [phraseOpeners: string, bindToNext: string]>> = {
  en: [
    "a an the about above across after against along among around as at before behind below beneath beside between " +
      "beyond by during for from in into like near of on onto over since through to toward towards under until upon " +
      "with within without although and because but if nor or so than that though unless when where whether which " +
      "while who whom whose",
    "my your his her its our their every no some these those this very i he she we they is are was were be been has " +
      "have had will would shall should can could may might must not mr mrs ms dr st",
  ],
  de: [
    "der die das den dem des ein eine einen einem einer eines am an auf aus bei beim bis durch für gegen im in mit " +
      "nach ohne seit über um unter vom von vor während wegen zu zum zur zwischen aber als dass denn ob oder sondern " +
      "und weil wenn wie",
    "mein meine sein seine ihre unser unsere kein keine diese dieser dieses ich er wir sehr",
  ],
  es: [
    "el la los las un una unos unas a al ante con contra de del desde durante en entre hacia hasta para por según sin " +
      "sobre aunque como cuando donde e ni o pero porque que si y",
    "mi mis tu tus su sus este esta estos estas se me te le lo no muy",
  ],
  fr: [
    "le la les un une des du à au aux après avant avec chez contre dans de depuis en entre par pendant pour sans sous " +
      "sur vers car comme dont et lorsque mais ni ou où quand que qui si",
    "mon ma mes son sa ses notre votre leur leurs ce cet cette ces je tu il elle ils elles on ne se très",
  ],
  it: [
    "il lo la i gli le un uno una a al alla con da dal dalla del della delle dei di fra in nel nella per su sul tra " +
      "che come e ma mentre o perché quando se",
    "mio mia suo sua questo questa si non molto",
  ],
  nl: [
    "de het een aan bij door in met naar om onder op over te tegen tot tussen uit van voor zonder als dat die en maar " +
      "of omdat terwijl want",
    "mijn zijn haar hun onze deze geen ik hij we wij zeer",
  ],
  pt: [
    "o a os as um uma à ao até com da das de do dos em entre na nas no nos para pela pelo por sem sobre como e mas ou " +
      "porque quando que se",
    "meu minha seu sua este esta não muito",
  ],
};

const WORD_SETS = Object.values(FUNCTION_WORDS).map((lists) => lists.map((list) => new Set(list.split(" "))));

const COST = { sentence: 0, clause: 1, beforePhrase: 4, withinPhrase: 16, afterFunctionWord: 30 };
/** A pause of this length is as good a place as a comma. */
const PAUSE_SECONDS = 0.8;

const bare = ({ word }: SpacedWord): string => word.toLowerCase().replaceAll(/^\p{P}+|\p{P}+$/gu, "");

/**
 * The cost of a break before each of a segment's words. It uses the language whose lists match the most words, since a
 * translation or a CTC model's text does not name its language.
 */
export function breakCosts(words: readonly SpacedWord[]): number[] {
  const texts = words.map(bare);
  const sets = maxBy(WORD_SETS, (lists) => texts.filter((text) => lists.some((list) => list.has(text))).length);
  return words.map((word, index) => (index > 0 ? breakCost(words[index - 1], word, sets) : COST.sentence));
}

function breakCost(before: SpacedWord, after: SpacedWord, [phraseOpeners, bindToNext]: readonly Set<string>[]): number {
  if (endsSentence(before.word)) return COST.sentence;
  const [last, next] = [before, after].map(bare);
  // A full stop that ends no sentence follows a title or an initial.
  if (before.word.endsWith(".")) return COST.afterFunctionWord;
  if (/(?!['’%])\p{P}$/u.test(before.word) || /^[\p{Ps}\p{Pi}"¿¡]/u.test(after.word)) return COST.clause;
  // Japanese particles and endings belong to the word before them.
  if (phraseOpeners.has(last) || bindToNext.has(last) || /^\p{sc=Hiragana}{1,2}$/u.test(next))
    return COST.afterFunctionWord;
  const cost = phraseOpeners.has(next) ? COST.beforePhrase : COST.withinPhrase;
  return cost + (COST.clause - cost) * Math.min(Math.max(after.start - before.end, 0) / PAUSE_SECONDS, 1);
}
