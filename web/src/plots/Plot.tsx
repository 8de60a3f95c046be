import "./plots.css";
import {
  type KeyboardEvent,
  type PointerEvent,
  type ReactNode,
  useEffect,
  useRef,
  useState,
} from "react";
import { useDark } from "../ui/theme.ts";
import { useSize } from "../ui/useSize.ts";
import { palette } from "./colors.ts";
import {
  type Camera,
  type Drawing,
  type Figure,
  HOME,
  type Interval,
  type Reading,
  type Style,
  type Surface,
} from "./figure.ts";
import { drawHeatmap } from "./heatmap.ts";
import { drawHistogram } from "./histogram.ts";
import { drawLines } from "./lines.ts";
import { drawScatter, drawScatter3d } from "./scatter.ts";

function draw(surface: Surface, figure: Figure, style: Style, camera: Camera): Drawing {
  switch (figure.kind) {
    case "lines":
      return drawLines(surface, figure.series, style, camera);
    case "histogram":
      return drawHistogram(surface, figure.values, style, camera);
    case "heatmap":
    case "image":
      return drawHeatmap(surface, figure.grid, style, camera);
    case "scatter":
      return drawScatter(surface, figure.grid, style, camera);
    case "scatter3d":
      return drawScatter3d(surface, figure.grid, style, camera);
  }
}

type Point = readonly [number, number];

const ARROWS: Readonly<Record<string, Point>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const ordered = (a: number, b: number): Interval => (a < b ? [a, b] : [b, a]);

interface Props extends Style {
  readonly figure: Figure;
  /** For screen readers. */
  readonly label: string;
  /** What the figure leaves out. */
  readonly caveat?: string | undefined;
}

/** Fills its parent. Hover reads values, dragging zooms or turns, a double click goes back. */
export function Plot({ figure, label, caveat, ...style }: Props): ReactNode {
  const [measure, { width, height }] = useSize();
  const canvas = useRef<HTMLCanvasElement>(null);
  const drawing = useRef<Drawing>(undefined);
  const pointer = useRef<Point>(undefined);
  const dark = useDark();
  const [camera, setCamera] = useState(HOME);
  const [remark, setRemark] = useState<string>();
  const [reading, setReading] = useState<Reading>();
  const [drag, setDrag] = useState<{ from: Point; to: Point }>();
  const turns = figure.kind === "scatter3d";
  const { logX, logY, limits } = style;
  const settings = JSON.stringify(style);

  useEffect(() => setCamera(HOME), [figure.kind, logX, logY]);
  useEffect(() => {
    const frame = requestAnimationFrame(() => {
      const context = canvas.current?.getContext("2d", { alpha: false });
      if (!context || width === 0 || height === 0) return;
      const pixelRatio = devicePixelRatio;
      context.canvas.width = width * pixelRatio;
      context.canvas.height = height * pixelRatio;
      context.scale(pixelRatio, pixelRatio);
      context.fillStyle = palette(dark).background;
      context.fillRect(0, 0, width, height);
      context.font = `11px ${getComputedStyle(context.canvas).fontFamily}`;
      const surface = { context, width, height, pixelRatio, dark };
      const usable = logY && limits && limits[0] <= 0 ? undefined : limits;
      const current = { ...style, limits: usable };
      drawing.current = draw(surface, figure, current, camera);
      context.canvas.dataset.drawn = figure.kind;
      setRemark(drawing.current.remark);
      setReading(pointer.current && drawing.current.probe(...pointer.current));
    });
    return () => cancelAnimationFrame(frame);
  }, [figure, settings, camera, width, height, dark]);

  const point = (at: Point | undefined) => {
    pointer.current = at;
    setReading(at && drawing.current?.probe(...at));
  };
  const turn = (dx: number, dy: number) =>
    setCamera((old) => ({
      ...old,
      yaw: old.yaw + dx / 120,
      pitch: Math.min(Math.max(old.pitch + dy / 120, -Math.PI / 2), Math.PI / 2),
    }));
  const magnify = (factor: number) =>
    setCamera((old) => ({ ...old, zoom: Math.min(Math.max(old.zoom * factor, 0.3), 1000) }));
  const zoomTo = (from: Point, to: Point) => {
    const a = drawing.current?.invert?.(...from);
    const b = drawing.current?.invert?.(...to);
    if (!a || !b || a[0] === b[0] || a[1] === b[1]) return;
    setCamera({ ...HOME, window: { x: ordered(a[0], b[0]), y: ordered(a[1], b[1]) } });
  };
  const position = ({ nativeEvent }: PointerEvent): Point => [
    nativeEvent.offsetX,
    nativeEvent.offsetY,
  ];

  function onPointerMove(event: PointerEvent) {
    const to = position(event);
    point(drag ? undefined : to);
    if (!drag) return;
    if (turns) turn(to[0] - drag.to[0], to[1] - drag.to[1]);
    setDrag({ ...drag, to });
  }

  function onPointerUp() {
    if (drag && drag.from.every((start, axis) => Math.abs(start - drag.to[axis]) > 6)) {
      zoomTo(drag.from, drag.to);
    }
    setDrag(undefined);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    const [x, y] = pointer.current ?? [width / 2, height / 2];
    const within = (at: number, size: number) => Math.min(Math.max(at, 0), size);
    if (arrow && turns) turn(12 * arrow[0], 12 * arrow[1]);
    else if (arrow) point([within(x + 8 * arrow[0], width), within(y + 8 * arrow[1], height)]);
    else if (event.key === "+" && turns) magnify(1.25);
    else if (event.key === "-" && turns) magnify(0.8);
    else if (event.key === "+")
      zoomTo([x - width / 4, y - height / 4], [x + width / 4, y + height / 4]);
    else if (event.key === "0" || event.key === "-") setCamera(HOME);
    else return;
    event.preventDefault();
  }

  const help = turns ? "Arrow keys turn it" : "Arrow keys read values";
  return (
    <div className="plot" ref={measure}>
      <canvas
        ref={canvas}
        role="img"
        aria-label={`${label}. ${help}; plus zooms in and 0 resets.`}
        tabIndex={0}
        className={turns ? "turns" : undefined}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          setDrag({ from: position(event), to: position(event) });
          point(position(event));
        }}
        onPointerMove={onPointerMove}
        onPointerUp={onPointerUp}
        onPointerCancel={() => setDrag(undefined)}
        onPointerLeave={(event) => event.pointerType === "mouse" && point(undefined)}
        onBlur={() => point(undefined)}
        onDoubleClick={() => setCamera(HOME)}
        onWheel={(event) => turns && magnify(Math.exp(-event.deltaY / 600))}
        onKeyDown={onKeyDown}
      />
      {drag && !turns && (
        <div
          className="plot-selection"
          style={{
            left: Math.min(drag.from[0], drag.to[0]),
            top: Math.min(drag.from[1], drag.to[1]),
            width: Math.abs(drag.from[0] - drag.to[0]),
            height: Math.abs(drag.from[1] - drag.to[1]),
          }}
        />
      )}
      <div aria-live="polite">
        {reading && (
          <div className="plot-reading" style={{ left: reading.x, top: reading.y }}>
            <span data-left={reading.x > width / 2} data-below={reading.y < 40}>
              {reading.text}
            </span>
          </div>
        )}
      </div>
      <div className="plot-corner">
        {caveat && <span className="plot-remark muted">{caveat}</span>}
        {remark && <span className="plot-remark">{remark}</span>}
        {camera !== HOME && <button onClick={() => setCamera(HOME)}>Reset view</button>}
      </div>
    </div>
  );
}
