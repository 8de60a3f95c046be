import { exportOnnx } from "@refinery/engines/onnx";
import { throwOnErrors } from "@refinery/ir";
import { zipSync } from "fflate";
import type { Session } from "../worker/session.ts";

/** The model alone, or a zip of it with the file of its weights, whose name it holds. */
export function file(session: Session): { ending: string; content: Blob } {
  throwOnErrors(session.model.diagnostics);
  throwOnErrors(session.analysis.diagnostics);
  const { model, data } = exportOnnx(session.analysis, "model.onnx.data");
  const bytes = data
    ? zipSync({ "model.onnx": model, "model.onnx.data": data }, { level: 0 })
    : model;
  return { ending: data ? "onnx.zip" : "onnx", content: new Blob([bytes as BlobPart]) };
}
