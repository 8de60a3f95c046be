import { InputError, quoted } from "@refinery/tensor";
import { KEEP, type Question } from "./report.ts";

export interface Answers {
  /** A formula or `keep`, by the id of a question. */
  readonly answers?: Readonly<Record<string, string>> | undefined;
  /** Answers `keep` wherever there is no other answer. */
  readonly keepOthers?: boolean | undefined;
}

/** Keeps the questions that a lift from one export puts, and looks up their answers. */
export class Interview {
  readonly questions: Question[] = [];
  private readonly answers: ReadonlyMap<string, string>;
  private readonly keepOthers: boolean;
  private readonly counts = new Map<string, number>();
  private readonly used = new Set<string>();

  constructor({ answers = {}, keepOthers = false }: Answers) {
    this.answers = new Map(
      Object.entries(answers).map(([id, text]) => [id.toLowerCase(), text.trim()]),
    );
    this.keepOthers = keepOthers;
  }

  /** The answer to `id`, or to the longest start of it that has one. */
  given(id: string): string | undefined {
    for (const parts = id.toLowerCase().split("."); parts.length > 0; parts.pop()) {
      const key = parts.join(".");
      if (!this.answers.has(key)) continue;
      this.used.add(key);
      return this.answers.get(key);
    }
    return undefined;
  }

  /** A line can be asked about again: for another use of its value, or another call of its function. */
  ask(question: Omit<Question, "answer">, canKeep = true): Question {
    const count = (this.counts.get(question.id) ?? 0) + 1;
    this.counts.set(question.id, count);
    const id = count > 1 ? `${question.id}.${count}` : question.id;
    const answer = this.given(id) ?? (this.keepOthers && canKeep ? KEEP : undefined);
    this.questions.push({ ...question, id, answer });
    return this.questions[this.questions.length - 1];
  }

  /** A mistyped id must not pass for an answer. */
  refuseUnused(): void {
    const unused = [...this.answers.keys()].find((id) => !this.used.has(id));
    if (unused === undefined) return;
    const ids = this.questions.map(({ id }) => id);
    throw new InputError(
      `Nothing is called ${quoted(unused)}. ${ids.length > 0 ? `The questions are ${ids.slice(0, 40).join(", ")}.` : "There is no question to answer."}`,
    );
  }
}
