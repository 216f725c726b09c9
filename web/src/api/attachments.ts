import { api, dataOf } from "./client";
import { exchange } from "./http";
import type { Attachment } from "./schema.gen";

export const MAX_ATTACHMENTS = 8;

/** Enough for the largest image on a poor mobile connection. */
const UPLOAD_TIMEOUT_MS = 120_000;

export function uploadAttachment(image: Blob, signal: AbortSignal): Promise<Attachment> {
  return dataOf(
    api.POST("/attachments", {
      // The generated type of a binary body is string.
      body: "",
      bodySerializer: () => image,
      headers: { "Content-Type": image.type },
      signal: AbortSignal.any([signal, AbortSignal.timeout(UPLOAD_TIMEOUT_MS)]),
      fetch: exchange,
    }),
  );
}

/** A failure does not matter: the server deletes an unused image after a day. */
export function discardAttachment(id: string): void {
  api.DELETE("/attachments/{id}", { params: { path: { id } } }).catch(() => {});
}

export const attachmentUrl = (id: string) => `/api/v1/attachments/${id}`;
