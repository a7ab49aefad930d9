// How a node reads the body of a POST.
import { Refusal, jsonBody } from "../http/reply.js";

/** @param {import("../http/reply.js").Request} request */
export const contentType = (request) => request.headers["content-type"]?.split(";")[0].toLowerCase();

/**
 * JSON under any other content type is refused, which is why a browser cannot avoid its preflight.
 * @param {import("../http/reply.js").Request} request
 */
export function postedJson(request) {
  if (contentType(request) !== "application/json") {
    throw new Refusal("Failed to decode: Invalid content-type: expected application/json");
  }
  return jsonBody(request);
}
