/** In the driver's ticks, which unlike the clock do not pass while the computer sleeps. */
const ASK_AFTER = 8;
const GIVE_UP_AFTER = 20;

/**
 * Notices a socket that has died without closing, as when this computer's address changes. The
 * picture cannot tell: UDP may carry on from the new address.
 */
export class Watchdog {
  #quiet = 0;

  heard(): void {
    this.#quiet = 0;
  }

  tick(): "ask" | "give-up" | null {
    this.#quiet += 1;
    return this.#quiet === ASK_AFTER ? "ask" : this.#quiet === GIVE_UP_AFTER ? "give-up" : null;
  }
}
