import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Driver } from "./driver.ts";

interface Props {
  driver: Driver;
  /** While another channel has the stage, or the viewer may no longer see it. */
  away: boolean;
  /** Sits on top of the picture, and is as wide. */
  bar: ComponentChildren;
  /** Layers that cover exactly the picture, so that a point in them is a point in it. */
  children?: ComponentChildren;
}

/** The video, scaled down to fit and never up. Between connections it holds the last frame. */
export function Picture({ driver, away, bar, children }: Props): VNode {
  const video = useRef<HTMLVideoElement>(null);
  const still = useRef<HTMLCanvasElement>(null);
  const [size, setSize] = useState<{ width: number; height: number } | null>(null);
  const [held, setHeld] = useState(false);

  useLayoutEffect(() => {
    const player = video.current;
    const canvas = still.current;
    if (!player || !canvas) return;
    const measure = () => {
      if (player.videoWidth) setSize({ width: player.videoWidth, height: player.videoHeight });
    };
    player.muted = true;
    player.onresize = measure;
    player.onloadeddata = () => {
      if (!player.srcObject && !player.src) return;
      measure();
      setHeld(false);
      driver.dispatch({ type: "frame" });
    };
    driver.screen = {
      video: player,
      hold() {
        if (player.readyState >= player.HAVE_CURRENT_DATA && player.videoWidth) {
          canvas.width = player.videoWidth;
          canvas.height = player.videoHeight;
          canvas.getContext("2d")?.drawImage(player, 0, 0);
          setHeld(true);
        }
        player.removeAttribute("src");
        player.srcObject = null;
      },
    };
  }, [driver]);

  return (
    <div
      class={away ? "window away" : size ? "window" : "window empty"}
      style={size ? { "--width": `${size.width}`, "--height": `${size.height}` } : undefined}
    >
      {bar}
      <div class="picture">
        <video ref={video} autoplay muted playsInline disablePictureInPicture tabIndex={-1} />
        <canvas ref={still} hidden={!held} />
        {children}
      </div>
    </div>
  );
}
