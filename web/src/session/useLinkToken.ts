import { useEffect, useState } from "react";

/** Returns the link's token, which it moves out of the address bar. */
export function useLinkToken(): string | undefined {
  const [token, setToken] = useState(takeToken);
  useEffect(() => {
    // Pasting a newer link into this tab changes only the fragment, and loads no page.
    const retake = () => setToken(takeToken());
    addEventListener("hashchange", retake);
    return () => removeEventListener("hashchange", retake);
  }, []);
  return token;
}

/** The history entry keeps the token, so that a reload does not lose it. */
function takeToken(): string | undefined {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState({ token }, "", location.pathname);
  return history.state?.token;
}
