import type { ReactNode } from "react";
import { ProblemList } from "../problems/ProblemList.tsx";
import { Listing } from "./Listing.tsx";
import { useCode } from "./useCode.ts";

/** The code beside a presentation's sliders. */
export default function LessonCode(): ReactNode {
  const { value, problems = [] } = useCode();
  return (
    <div
      className="code-listing code-lesson"
      role="group"
      aria-label="The model as Python"
      tabIndex={0}
    >
      <ProblemList problems={problems.slice(0, 1)} />
      {value && <Listing lines={value.lines} />}
    </div>
  );
}
