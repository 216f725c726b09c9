import "./problem.css";
import type { ReactNode } from "react";
import { Copyable } from "../ui/Copyable";
import { Icon, type IconName } from "../ui/Icon";

interface NoticeProps {
  icon: IconName;
  tone: "failure" | "calm";
  heading: ReactNode;
  detail: ReactNode;
  requestId?: string | undefined;
  /** A screen reader says it at once. */
  alert?: boolean;
  onDismiss?: (() => void) | undefined;
  /** What the person can do about it. */
  children?: ReactNode;
}

export function Notice({ icon, tone, heading, detail, requestId, alert, onDismiss, children }: NoticeProps) {
  return (
    <div className={`problem ${tone}`}>
      <Icon name={icon} />
      {/* The actions stay outside the alert, or each tick of a countdown would be read aloud. */}
      <div role={alert ? "alert" : undefined}>
        <h2>{heading}</h2>
        <p>{detail}</p>
      </div>
      <div className="problem-footer">
        {children}
        {requestId && <Copyable label="request id" text={requestId} look="inline" />}
      </div>
      {onDismiss && (
        <button type="button" className="icon-button problem-dismiss" aria-label="Dismiss" onClick={onDismiss}>
          <Icon name="close" />
        </button>
      )}
    </div>
  );
}
