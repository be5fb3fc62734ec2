import { Command } from "commander";
import { info } from "../tasks/info.js";

export function infoCommand(version: string): Command {
  return new Command("info").description("show the kernels in use, threads, GPU and cache folder").action(async () => {
    const { kernels, threads, gpu, cacheFolder } = await info();
    console.log(`Ossicle ${version} on Node ${process.versions.node}, ${process.platform}-${process.arch}`);
    console.log(`Kernels: ${kernels}\nThreads: ${threads}\nGPU: ${gpu}\nModel cache: ${cacheFolder}`);
  });
}
