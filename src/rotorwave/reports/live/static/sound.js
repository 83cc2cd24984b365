// An optional sound: it repeats until an incident is acknowledged, and tells once of a fault.

import { setText } from "./parts.js";

const REPEAT_MS = 2000;
const TONES_HZ = { drone: [880, 1175, 880, 1175], suspect: [660, 660], fault: [440, 330] };
const TONE_S = 0.16;

export class Sound {
  constructor(button) {
    Object.assign(this, { button, on: localStorage.getItem("sound") === "on", playedAt: 0, last: null });
    button.addEventListener("click", (event) => {
      event.stopPropagation();
      this.on = !(this.on && this.context?.state === "running");
      localStorage.setItem("sound", this.on ? "on" : "off");
      if (this.on) this.wake().then(() => this.play("suspect"));
      this.show();
    });
    // After a reload, a browser stays silent until the page is touched.
    addEventListener("click", () => this.on && this.wake());
    if (this.on) this.wake();
    this.show();
  }

  wake() {
    this.context ??= Object.assign(new AudioContext(), { onstatechange: () => this.show() });
    return this.context.resume();
  }

  show() {
    setText(this.button, !this.on ? "Sound off" : this.context?.state === "running" ? "Sound on" : "Tap for sound");
    this.button.setAttribute("aria-pressed", this.on);
  }

  follow(kind) {
    const due = kind !== this.last || (kind !== "fault" && Date.now() > this.playedAt + REPEAT_MS);
    this.last = kind;
    if (kind && due) this.play(kind);
  }

  play(kind) {
    if (!this.on || this.context?.state !== "running") return;
    this.playedAt = Date.now();
    TONES_HZ[kind].forEach((frequency, index) => {
      const [tone, gain] = [new OscillatorNode(this.context, { frequency, type: "triangle" }), new GainNode(this.context)];
      const startS = this.context.currentTime + index * TONE_S;
      gain.gain.setValueAtTime(0.5, startS).exponentialRampToValueAtTime(0.02, startS + TONE_S);
      tone.connect(gain).connect(this.context.destination);
      tone.start(startS);
      tone.stop(startS + TONE_S);
    });
  }
}
