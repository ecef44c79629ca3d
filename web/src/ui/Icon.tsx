import type { VNode } from "preact";

const SHAPES = {
  back: "M13 8H3M7.5 3.5 3 8l4.5 4.5",
  bell: "M4 11V7a4 4 0 0 1 8 0v4l1 1H3ZM6.8 14h2.4",
  check: "m3 8.5 3.2 3.2L13 4.5",
  chevron: "m4.5 6.5 3.5 3.5 3.5-3.5",
  blocked: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2ZM3.8 3.8l8.4 8.4",
  circle: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11Z",
  copy: "M6.5 5.5h6a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1h-6a1 1 0 0 1-1-1v-6a1 1 0 0 1 1-1ZM2.5 10.5v-7a1 1 0 0 1 1-1h7",
  download: "M8 2.5v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  eye: "M1.5 8C3 5 5.3 3.5 8 3.5S13 5 14.5 8C13 11 10.7 12.5 8 12.5S3 11 1.5 8ZM8 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4Z",
  hand: "M5.5 8.5V3.6a1 1 0 0 1 2 0v-1a1 1 0 0 1 2 0v1a1 1 0 0 1 2 0v1.6a1 1 0 0 1 2 0v4.8a4.3 4.3 0 0 1-8 2.2L3 8.6a1 1 0 0 1 1.6-1.1ZM7.5 3.6v3.6M9.5 3.6v3.6M11.5 5.2v2.2",
  lock: "M4.5 7h7a1 1 0 0 1 1 1v4.5a1 1 0 0 1-1 1h-7a1 1 0 0 1-1-1V8a1 1 0 0 1 1-1ZM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  hourglass: "M4 2h8M4 14h8M5 2v2.5L8 8l3-3.5V2M5 14v-2.5L8 8l3 3.5V14",
  moon: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7Z",
  terminal: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
  close: "m4 4 8 8M12 4l-8 8",
  file: "M4.5 2H9l3.5 3.5V13a1 1 0 0 1-1 1h-7a1 1 0 0 1-1-1V3a1 1 0 0 1 1-1ZM9 2v3.5h3.5",
  folder: "M2 4a1 1 0 0 1 1-1h3l1.5 2H13a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1Z",
  forward: "M3 8h10M8.5 3.5 13 8l-4.5 4.5",
  keyboard:
    "M2.5 4h11a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1h-11a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1ZM5.5 9.5h5M4.5 6.7h.01M8 6.7h.01M11.5 6.7h.01",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3v10l8-5Z",
  plus: "M8 3.5v9M3.5 8h9",
  pointer: "m3 2.5 10 4.3-4.3 1.7L7 13Z",
  expand: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  globe: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2ZM2 8h12M8 2C5 5.5 5 10.5 8 14c3-3.5 3-8.5 0-12Z",
  more: "M3 7.5a.5.5 0 1 0 .01 0M8 7.5a.5.5 0 1 0 .01 0M13 7.5a.5.5 0 1 0 .01 0",
  refresh: "M13 9.5A5.2 5.2 0 1 1 12.4 5.2M13 2.2v3.4H9.6",
  screen:
    "M3 3h10a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1V4a1 1 0 0 1 1-1ZM5.5 13.5h5M8 11v2.5",
  shrink: "M6 2.5V6H2.5M13.5 6H10V2.5M10 13.5V10h3.5M2.5 10H6v3.5",
  spinner: "M14 8a6 6 0 1 1-6-6",
  teach: "m8 3 6.5 3L8 9 1.5 6ZM4 7.5v3.7C5 12.4 6.4 13 8 13s3-.6 4-1.8V7.5",
  warning: "M8 2.2 14.4 13.3H1.6ZM8 6.5v3M8 11.4v.01",
};

export type IconName = keyof typeof SHAPES;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[name]} />
    </svg>
  );
}
