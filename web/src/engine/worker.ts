import { unsupportedOn } from "@refinery/engines";
import { errorsOf } from "@refinery/ir";
import { InputError } from "@refinery/tensor";
import type { EngineChoice } from "../store/engines.ts";
import type { Session } from "../worker/session.ts";

/** Why an engine cannot run the module; undefined when it can, or when no engine could. */
export async function refusal(session: Session, choice: EngineChoice): Promise<string | undefined> {
  try {
    session.check();
  } catch {
    return undefined;
  }
  try {
    const engine = await session.engine(choice);
    if (session.analysis.dataDependent.length > 0 && !engine.dynamicShapes) {
      return "Some sizes depend on the data, which only the interpreter can follow.";
    }
    const [first] = session.locate(
      errorsOf(await unsupportedOn(engine, session.refined(engine.platform).module)),
    );
    return first && (first.range ? `Line ${first.range.startLineNumber}: ` : "") + first.message;
  } catch (error) {
    if (error instanceof InputError) return error.message.split("\n")[0];
    throw error;
  }
}
