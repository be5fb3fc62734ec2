/** The addons as they ship, on this processor and on emulated ones. */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ossicle } from "../support/command.ts";
import { projectPath, SAMPLE, TINY_MODEL } from "../support/files.ts";

const ARM_ROOT = projectPath(".peers/arm64");
const onArm = (model) => ["qemu-aarch64", "-cpu", model, "-L", ARM_ROOT, `${ARM_ROOT}/usr/bin/node`];
const onX64 = (model) => ["qemu-x86_64", "-cpu", model, process.execPath];
const run = ([program, ...options]) => execFileSync(program, options, { encoding: "utf8", stdio: "pipe" }).trim();
const microkernelsOf = (node, platform) =>
  run([...node, projectPath("test/support/check-microkernels.js"), projectPath(`native/build/${platform}.node`)]);

const AVX2 = "avx2_float32 avx2_float16 avx2_float64 avx2_int16 avx2_int8";

test("this processor gets every microkernel that its flags allow, and they are right", () => {
  const flags = /^flags\s*:(.*)/m.exec(readFileSync("/proc/cpuinfo", "utf8"))[1].split(" ");
  const expected = {
    avx512f: "avx512_float32 avx512_float16 avx512_float64",
    avx512_vnni: "avx512_int16 avx512_int8",
    avx2: AVX2,
  };
  const allowed = Object.entries(expected).filter(([flag]) => flags.includes(flag));
  expect(microkernelsOf([process.execPath], "linux-x64")).toBe(allowed.map(([, names]) => names).join(" "));
});

test.each([
  ["Haswell", AVX2, onX64, "linux-x64"],
  ["Nehalem", "", onX64, "linux-x64"],
  ["neoverse-n1", "neon_float32 neon_float16 neon_float64 neon_int8", onArm, "linux-arm64"],
  ["cortex-a72", "neon_float32 neon_float16 neon_float64", onArm, "linux-arm64"],
])("an emulated %s gets the right microkernels", (model, expected, emulating, platform) => {
  expect(microkernelsOf(emulating(model), platform)).toBe(expected);
});

test("on an emulated Arm processor the command uses NEON, and gives this machine's text", async () => {
  const command = [...onArm("neoverse-n1"), projectPath("dist/cli/main.js")];
  const options = ["transcribe", SAMPLE, "--model", TINY_MODEL];
  expect(run([...command, "info"])).toContain("Kernels: native NEON\n");
  expect(run([...command, ...options])).toBe((await ossicle(options)).stdout.trim());
});
