// What the figure scripts use of Plotly, and what Python sends them.

type Trace = Record<string, any>;
type Figure = { data: Trace[]; layout: Record<string, any> };
type State = { figures: Figure[]; readouts: [string, string][] };
type Point = { curveNumber: number; pointNumber?: number | number[]; xval?: number; yval?: number };
type Plot = HTMLElement & Figure & { on(event: string, listener: (details: any) => void): void };

declare const Plotly: {
  react(plot: HTMLElement, data: Trace[], layout: object, config: object): Promise<Plot>;
  toImage(figure: Figure, options: object): Promise<string>;
  Fx: { hover(plot: Plot, points: Point[]): void; unhover(plot: Plot): void };
};

interface WidgetModel {
  get(name: string): any;
  on(event: string, listener: (content: any) => void): void;
  off(event: string, listener: (content: any) => void): void;
  send(message: object): void;
  comm_live: boolean;
  widget_manager: {
    get_model(id: string): Promise<WidgetModel>;
    context?: { model: { cells: Iterable<{ outputs?: CellOutputs }> } };
  };
}

interface CellOutputs {
  length: number;
  get(index: number): { data: Record<string, any> };
  set(index: number, output: object): void;
}

interface Window {
  riclPlotly?: Promise<unknown>;
}
