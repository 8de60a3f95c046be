import type { InputFile } from "@refinery/ir";
import {
  explainGpuAttribute,
  INTRINSICS,
  parsePipelineOptions,
  type PipelineOptions,
  tileFits,
} from "@refinery/ir/iree";
import type { IreeOptions, IreePlatform } from "@refinery/runtime-bridge/client";
import type { BridgeAddress } from "../store/engines.ts";
import type { TextRange } from "../store/problem.ts";
import type { Session } from "../worker/session.ts";
import { gpuAttributes } from "./attributes.ts";

/** The innermost attribute under the cursor. */
export async function hover(
  session: Session,
  line: number,
  column: number,
): Promise<{ range: TextRange; lines: string[] } | undefined> {
  const offset = session.lines.offset({ line, column });
  const { found } = await gpuAttributes(session);
  const attribute = found.findLast(({ span }) => span.start <= offset && offset <= span.end);
  return (
    attribute && { range: session.range(attribute.span), lines: explainGpuAttribute(attribute) }
  );
}

const MAX_ROWS = 30;
const USUAL = "MFMA_F32_16x16x4_F32";

/** For the named intrinsic, else the first that the module names. */
export async function tiles(session: Session, name: string | undefined) {
  const { found } = await gpuAttributes(session);
  const written = found
    .flatMap((attribute) => ("intrinsic" in attribute && attribute.intrinsic) || [])
    .at(0);
  const intrinsic = INTRINSICS.get(name ?? "") ?? written ?? INTRINSICS.get(USUAL)!;
  const fits = tileFits(session.analysis, session.sizes, intrinsic);
  return {
    names: [...INTRINSICS.keys()],
    intrinsic,
    count: fits.length,
    fits: fits
      .slice(0, MAX_ROWS)
      .map((fit) => ({ ...fit, range: fit.span && session.range(fit.span) })),
  };
}

export function pipeline(_: Session, text: string): PipelineOptions {
  return parsePipelineOptions(text);
}

/** The refined module's .vmfb, for a platform that the bridge's machine need not have. */
export async function build(
  session: Session,
  address: BridgeAddress,
  platform: IreePlatform,
  options: IreeOptions,
): Promise<InputFile> {
  const { connectBridge } = await import("@refinery/runtime-bridge/client");
  return connectBridge(address).build(session.refined().module, platform, options, session);
}
