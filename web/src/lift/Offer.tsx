import type { Sizes } from "@refinery/ir";
import { type Edit, KEEP, type Question } from "@refinery/ir/lift";
import { type ReactNode, useEffect, useMemo } from "react";
import { DiffTable } from "../diff/DiffTable.tsx";
import { ProblemList } from "../problems/ProblemList.tsx";
import { own, without } from "../store/document.ts";
import { attempt, useStore } from "../store/store.ts";
import { Field } from "../ui/Field.tsx";
import { LineLink } from "../ui/LineLink.tsx";
import { WorkerClient } from "../worker/client.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import { adopt, useLift } from "./state.ts";
import type { Placed, Proposal } from "./worker.ts";

/** A worker of its own, since the check runs the model and must not stop the user's run. */
const lifter = new WorkerClient();

function Asked({ id, what, value, suggestion, range, answer: taken }: Placed<Question>): ReactNode {
  const given = useLift(({ answers }) => own(answers, id));
  const answer = (text: string) =>
    useLift.setState(({ answers }) => ({
      answers: text.trim() ? { ...answers, [id]: text.trim() } : without(answers, id),
    }));
  return (
    <li role="group" aria-label={`Question ${id}`}>
      <span>
        <LineLink range={range} /> {what} is <code>{value}</code>
      </span>
      <span className="row">
        {[...new Set([suggestion ?? KEEP, KEEP])].map((choice) => (
          <button
            key={choice}
            className="mono"
            aria-pressed={(given ?? taken) === choice}
            onClick={() => answer(choice)}
          >
            {choice}
          </button>
        ))}
        <Field
          patient
          label={`Formula for ${id}`}
          placeholder="another formula"
          value={given === KEEP || given === suggestion ? "" : (given ?? "")}
          onCommit={answer}
        />
      </span>
    </li>
  );
}

function Edits({ edits }: { edits: readonly Placed<Edit>[] }): ReactNode {
  return (
    <ul className="lift-edits" aria-label="Edits">
      {edits
        .filter(({ isRoutine }) => !isRoutine)
        .map(({ range, what, values, formula, basis, reason }, i) => (
          <li key={i}>
            <LineLink range={range} /> {what}:{" "}
            <code>
              {values} → {formula}
            </code>{" "}
            <span className={basis === "fitted" ? "warning" : "muted"}>
              {basis}: it {reason}
              {basis === "fitted" && ", and no export was spare to confirm it"}
            </span>
          </li>
        ))}
    </ul>
  );
}

interface Props {
  readonly ask: (worker: WorkerClient) => Promise<Proposal>;
  /** Asks again when one of them changes. */
  readonly choices: readonly unknown[];
  readonly sizes: Sizes;
}

/** The open questions, or else the checked module with its edits. */
export function Offer({ ask, choices, sizes }: Props): ReactNode {
  const summary = useStore((state) => state.summary);
  const ticket = useMemo(() => ({}), [summary, ...choices]);
  const { value, problems } = useAnswer(async () => ({ ticket, ...(await ask(lifter)) }), [ticket]);
  useEffect(() => () => lifter.cancel(), [ticket]);
  const hasAnswers = useLift(({ answers }) => Object.keys(answers).length > 0);
  if (problems) {
    return (
      <>
        <ProblemList problems={problems} />
        {hasAnswers && (
          <p>
            <button onClick={() => useLift.setState({ answers: {} })}>Clear the answers</button>
          </p>
        )}
      </>
    );
  }
  const source = value?.ticket === ticket ? value.source : undefined;
  const open = value?.questions.filter(({ answer }) => answer === undefined) ?? [];
  const innocent = open.filter(({ suggestion }) => suggestion === KEEP).map(({ id }) => [id, KEEP]);
  const keepInnocent = () =>
    useLift.setState(({ answers }) => ({
      answers: { ...Object.fromEntries(innocent), ...answers },
    }));
  const waiting =
    open.length > 0
      ? `${open.length} left to answer.`
      : "One export says nothing of other sizes. Add exports, or tick Extrapolate.";
  return (
    <>
      <ProblemList problems={value?.notes ?? []} />
      {value && value.questions.length > 0 && (
        <>
          <h2>Numbers that may hide the size</h2>
          <ul className="lift-questions">
            {value.questions.map((question) => (
              <Asked key={question.id} {...question} />
            ))}
          </ul>
          {innocent.length > 1 && (
            <p>
              <button onClick={keepInnocent}>Keep the {innocent.length} with no suggestion</button>
            </p>
          )}
        </>
      )}
      <p className="row">
        <button
          className="primary"
          disabled={!source}
          onClick={() => source && attempt(adopt(source, sizes))}
        >
          Use this module
        </button>
        <span className="muted" role="status">
          {value?.ticket !== ticket ? "Checking…" : source ? value.summary : waiting}
        </span>
      </p>
      {source && value && (
        <>
          <h2>What changes</h2>
          <Edits edits={value.edits} />
          <DiffTable lines={value.lines} />
        </>
      )}
    </>
  );
}
