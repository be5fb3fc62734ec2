import { OssicleError } from "../../core/errors.js";
import type { Formula } from "../../core/formula.js";
import { product } from "../../core/shape.js";
import { merged, stretched, type View } from "../../core/view.js";
import { gpu } from "../../gpu/device.js";
import { printFormula, WGSL_LIBRARY } from "../../gpu/dialect.js";
import { dispatch, ELEMENT_INDEX, WORKGROUP_SIZE } from "../../gpu/dispatch.js";

/** One invocation for each element of the row-major `output`. Sizes, strides and constants are data, not code. */
export function mapOnGpu(output: View, inputs: readonly View[], formula: Formula): void {
  const mostInputs = gpu().limits.maxStorageBuffersPerShaderStage - 2;
  if (formula.inputs.length > mostInputs) {
    throw new OssicleError("INVALID_ARGUMENT", `This GPU fuses at most ${mostInputs} tensors. Split the function.`);
  }

  const used = formula.inputs.map((index) => stretched(inputs[index], output.layout.shape));
  const [{ layout }, ...sources] = merged([output, ...used], 1);
  const count = product(layout.shape);
  const constants = new Int32Array(Float32Array.from(formula.constants).buffer);
  const placements = sources.flatMap((source) => [source.layout.offset, ...source.layout.strides]);
  const parameters = Int32Array.of(count, ...layout.shape, ...placements, ...constants);
  const rank = layout.shape.length;
  dispatch(`map ${rank} ${formula.key}`, () => shader(formula, rank), parameters, [output, ...sources], count);
}

function shader(formula: Formula, rank: number): string {
  const each = (line: (slot: number) => string): string => formula.inputs.map((_, slot) => line(slot)).join("\n");
  const { statements, result } = printFormula(
    formula,
    (index) => `input${formula.inputs.indexOf(index)}[at${formula.inputs.indexOf(index)}]`,
    (index) => `parameters.constants[${index}]`,
  );
  return /* wgsl */ `
    struct Placement { offset: i32, strides: array<i32, ${rank}> }
    struct Parameters {
      count: u32,
      shape: array<u32, ${rank}>,
      ${each((slot) => `input${slot}: Placement,`)}
      ${formula.constants.length > 0 ? `constants: array<f32, ${formula.constants.length}>,` : ""}
    }

    @group(0) @binding(0) var<storage, read> parameters: Parameters;
    @group(0) @binding(1) var<storage, read_write> output: array<f32>;
    ${each((slot) => `@group(0) @binding(${slot + 2}) var<storage, read> input${slot}: array<f32>;`)}

    ${WGSL_LIBRARY}

    @compute @workgroup_size(${WORKGROUP_SIZE})
    fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
      let element = ${ELEMENT_INDEX};
      if (element >= parameters.count) { return; }
      ${each((slot) => `var at${slot} = parameters.input${slot}.offset;`)}
      var rest = element;
      for (var axis = ${rank - 1}; axis >= 0; axis--) {
        var index = rest;
        if (axis > 0) {
          index = rest % parameters.shape[axis];
          rest /= parameters.shape[axis];
        }
        ${each((slot) => `at${slot} += i32(index) * parameters.input${slot}.strides[axis];`)}
      }
      ${statements}
      output[element] = ${result};
    }`;
}
