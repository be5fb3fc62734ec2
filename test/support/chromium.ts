import { chromium } from "playwright-core";

export const launchChromium = (...args) => chromium.launch({ executablePath: "/usr/bin/chromium", args });

/**
 * A page with storage of its own, and the errors that it leaves uncaught. Its requests to the hub are redirected to
 * `hub`, as the real one redirects them to its storage.
 */
export async function openPage(browser, url, { hub, ...options } = {}) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(90_000);
  await context.route("https://huggingface.co/**", (route) => {
    if (!hub) return route.abort();
    const location = hub.url + new URL(route.request().url()).pathname;
    return route.fulfill({ status: 302, headers: { location, "access-control-allow-origin": "*" } });
  });
  const [page, errors] = [await context.newPage(), []];
  page.on("pageerror", (error) => errors.push(error.message));
  await page.goto(url);
  return { page, context, errors };
}
