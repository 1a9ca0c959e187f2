/** A token bucket, full at first. Times are in milliseconds. */
export class Bucket {
  #size;
  #period;
  #fullAt = -Infinity;

  /**
   * @param {number} size
   * @param {number} period The time that one token takes to come back.
   */
  constructor(size, period) {
    this.#size = size;
    this.#period = period;
  }

  /** @param {number} now */
  tokens(now) {
    return this.#size - Math.max(this.#fullAt - now, 0) / this.#period;
  }

  /**
   * Takes a token, or what there is of one.
   * @param {number} now
   */
  drain(now) {
    this.#fullAt = Math.min(Math.max(this.#fullAt, now) + this.#period, now + this.#size * this.#period);
  }

  /**
   * Takes a token if there is one.
   * @param {number} now
   */
  take(now) {
    if (this.tokens(now) < 1) return false;
    this.drain(now);
    return true;
  }
}
