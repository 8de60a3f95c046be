import "./problems.css";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { dismiss, useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { SeverityIcon } from "./ProblemList.tsx";

export function Notices(): ReactNode {
  const notices = useStore((state) => state.notices);
  const task = useStore((state) => state.task);
  return (
    <section className="notices" aria-label="Notices" aria-live="polite">
      {notices.map((notice) => (
        <div key={notice.message} className="notice">
          <SeverityIcon severity={notice.severity} />
          <div>
            <p>{notice.message}</p>
            {notice.actions?.map(({ label, run }) => (
              <button
                key={label}
                onClick={() => {
                  dismiss(notice);
                  run();
                }}
              >
                {label}
              </button>
            ))}
          </div>
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss(notice)} />
        </div>
      ))}
      {task && (
        <div className="notice notice-task late">
          <progress aria-label={task} />
          <p>{task}…</p>
        </div>
      )}
    </section>
  );
}
