import { useEffect } from "react";

export function usePageTitle(title: string | undefined): void {
  useEffect(() => {
    document.title = title ? `${title} · Sluice` : "Sluice";
    return () => {
      document.title = "Sluice";
    };
  }, [title]);
}
