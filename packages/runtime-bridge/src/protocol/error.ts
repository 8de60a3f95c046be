import { InputError } from "@refinery/tensor";
import type { Fault, FaultCode, Finding } from "./messages.ts";

/** A refusal or failure of the bridge, in words for the user. */
export class BridgeError extends InputError {
  override readonly name: string = "BridgeError";
  readonly code: FaultCode;
  readonly findings: readonly Finding[] | undefined;

  constructor(code: FaultCode, message: string, findings?: readonly Finding[]) {
    super(message);
    this.code = code;
    this.findings = findings;
  }

  static from({ code, message, findings }: Fault): BridgeError {
    return new BridgeError(code, message, findings);
  }

  toJSON(): Fault {
    return { code: this.code, message: this.message, findings: this.findings };
  }
}
