// The shapes of the server's replies and of the page's own state. Only `tsc` reads this file.

/** A request, by its long flags. A number may still be the text that was typed. */
type Settings = Record<string, any>;

interface Problem {
  message: string;
  setting?: string | null;
}

interface Server {
  version: string;
  device: string;
  output: string;
  model_dirs: string[];
  defaults: Settings;
}

interface Setting {
  name: string;
  help: string;
  heading: string;
  kind: "text" | "integer" | "number" | "switch" | "choice" | "weights" | "picture" | "other";
  repeatable: boolean;
  choices?: string[];
  weights?: string | null;
}

interface Model {
  name: string;
  setting?: string | null;
  family?: string | null;
  kind: string;
  defaults?: Settings;
  multiple?: number;
  unsupported?: string[];
  samplers?: string[];
  /** Why it cannot run, such as a part that is missing. */
  problem?: string;
}

interface Suggestion {
  name: string;
  about: string;
  gigabytes: number;
  installed: boolean;
}

interface Models {
  default: string | null;
  models: Model[];
  suggested: Suggestion[];
}

interface Item {
  name: string;
  picture: string;
  url: string;
  thumbnail: string;
  width: number;
  height: number;
  modified: number;
  prompt: string;
  model?: string | null;
  seed?: number | string | null;
}

interface Recipe {
  request?: Settings | null;
  settings?: string | null;
  warnings?: string[];
}

interface Details extends Item, Recipe {
  command?: string | null;
  before?: Item | null;
}

interface Job {
  id: string;
  kind: "generate" | "upscale" | "download";
  state: "queued" | "running" | "done" | "failed" | "cancelled";
  request: Settings;
  created: number;
  progress?: { stage: string; done: number; total: number; seconds_left?: number | null } | null;
  preview?: string | null;
  pictures?: Item[];
  notes?: string[];
  error?: Problem | null;
}

/** A file of the user's, or `gallery:NAME`. */
type Source = Blob | string;

type CanvasUse = "start" | "lines" | "reference";

interface Draft {
  settings: Settings;
  /** Such as `3:4`. Empty for the model's own. */
  shape: string;
  useCanvas: boolean;
  canvasUse: CanvasUse;
  keepStrokes: boolean;
  /** What was set for each model that is not the chosen one now. */
  byModel: Record<string, Settings>;
}

type Layer = "sketch" | "mask";

/** One stroke of the brush or of the eraser. */
interface Mark {
  layer: Layer;
  erases: boolean;
  colour: string;
  points: { x: number; y: number; width: number }[];
}

/** All that is on the canvas. It is never changed in place, so that history can share its parts. */
interface Drawing {
  width: number;
  height: number;
  photo: Blob | null;
  /** The photo's strokes, black on clear. Where they are set, they stand in for the photo. */
  strokes: Blob | null;
  marks: Mark[];
  /** Left, top, right and bottom. */
  margins: number[];
}
