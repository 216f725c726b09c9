import { Component, type ReactNode } from "react";
import { Panel } from "../ui/Panel";

/** Stands in for a page whose script fails to load: offline, or after an upgrade has replaced the file. */
export class PageBoundary extends Component<{ children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  override render() {
    if (this.state.failed) {
      return (
        <Panel title="This page could not be shown">
          <p>The connection may have dropped, or Sluice may have been upgraded. Your drafts are kept.</p>
          <button type="button" className="button primary" onClick={() => location.reload()}>
            Reload
          </button>
        </Panel>
      );
    }
    return this.props.children;
  }
}
