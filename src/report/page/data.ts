/** What the report hands to its script. Sentences come ready-made, so the script holds no wording of measures. */

import type { Lane, Timeline } from '../../scan/timeline.js';

/** Boxes of one drawing, by their order in it. */
export interface DrawingBoxes {
  /** The box that shows the subject or holds it folded; -1 for a fold of another drawing. */
  home: number;
  cutOff: number[];
  steered: number[];
}

export type Facts = [label: string, ...texts: string[]][];

/** A node, a host or a fold. */
export interface Subject {
  id: string;
  name: string;
  /** The name as the graph shortens it. */
  label: string;
  kind: string;
  /** Its effects, and what it is to the structure. Lists show them, and search finds them. */
  marks: string[];
  facts: Facts;
  /** The subjects that are folded into it. */
  members: number[];
  /** Null for what no run has shown. `reach` is a table with its headings. */
  radii: {
    flows: { lead: string; items: string[]; command: string | null };
    failure: string[];
    compromise: string[];
    reach: string[][];
  } | null;
  /** What prints the radii, where the graph is too large for the page to hold them. */
  command: string | null;
  /** For each drawing. */
  places: DrawingBoxes[];
}

/** What choosing a finding, an effect or a weak point lights. The numbers are subjects. */
export interface Spotlight {
  paths: number[][];
  /** Each from its source to its sink. A path follows links only. */
  flows: number[][];
  /** The links that its hint says to change, or to add. A new one from a node to itself stands for a second such node. */
  changes: { ends: number[]; adds: boolean; label: string | null }[];
}

export interface RunLane extends Omit<Lane, 'tokens' | 'tools'> {
  /** Which instance of which run the facts are about. */
  scope: string;
  facts: Facts;
}

export interface RunTimeline extends Pick<Timeline, 'files'> {
  lanes: RunLane[];
  /** The run's number in the table of runs. */
  run: number;
  note: string;
  ticks: { at: number; label: string }[];
  pauses: { at: number; label: string }[];
}

export interface PageData {
  subjects: Subject[];
  /** For each drawing, the subject of each box. */
  drawings: number[][];
  /** For each card that the panel can show, by its number. */
  spotlights: Spotlight[];
  /** The runs that the subjects' figures cover, such as "all 48 runs". Empty for fewer than two. */
  scope: string;
  phrases: Record<string, [did: string, tried: string]>;
  timelines: RunTimeline[];
}
