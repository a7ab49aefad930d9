// Bitcoin Core's two ways in: a password, and a cookie file that is new at each start.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";

export class Credentials {
  user = "fairplay";
  #cookie = "";

  /**
   * @param {string} password
   * @param {string} [cookieFile]
   */
  constructor(password, cookieFile) {
    this.password = password;
    this.cookieFile = cookieFile;
    this.rotateCookie();
  }

  rotateCookie() {
    this.#cookie = `__cookie__:${randomBytes(32).toString("hex")}`;
    if (this.cookieFile) writeFileSync(this.cookieFile, this.#cookie, { mode: 0o600 });
  }

  /** @param {string | undefined} authorization */
  accept(authorization) {
    return [`${this.user}:${this.password}`, this.#cookie].some(
      (secret) => authorization === `Basic ${Buffer.from(secret).toString("base64")}`,
    );
  }
}
