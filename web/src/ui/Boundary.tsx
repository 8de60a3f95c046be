import { Component, type ReactNode, Suspense } from "react";
import { isNotLoaded, problemsOf } from "../store/problem.ts";

/** A view that fails, or fails to load, leaves the rest of the page and the user's work alone. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error | undefined }> {
  override state: { error?: Error | undefined } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) {
      return (
        <Suspense fallback={<p className="empty">Loading…</p>}>{this.props.children}</Suspense>
      );
    }
    // A browser remembers a script that failed to load, so only a reload asks for it again.
    return isNotLoaded(error) ? (
      <div className="empty" role="alert">
        <p>{problemsOf(error)[0].message}</p>
        <button onClick={() => location.reload()}>Reload</button>
      </div>
    ) : (
      <div className="empty" role="alert">
        <p>This view failed: {error.message}</p>
        <button onClick={() => this.setState({ error: undefined })}>Try again</button>
      </div>
    );
  }
}
