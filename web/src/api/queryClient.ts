import { QueryClient } from "@tanstack/react-query";

// By default, calls made while offline pause with no error, which would leave a spinner for ever.
const failAtOnce = { networkMode: "always", retry: false } as const;

export const queryClient = new QueryClient({
  // A mutation holds a password or a key, so it is dropped as soon as its form is gone.
  defaultOptions: { queries: { ...failAtOnce, refetchOnReconnect: true }, mutations: { ...failAtOnce, gcTime: 0 } },
});
