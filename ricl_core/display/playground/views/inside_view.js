// "Look inside": the reader's prompt goes through Eq. 4, one layer at a time.

import { runLayers } from "../model/maths.js";
import { MODELS } from "../model/settings.js";
import { newTask, rotated } from "../state/prompt.js";
import { largest, shade } from "./colour.js";
import { button } from "./controls.js";
import { assign, box, html, write } from "./dom.js";
import { Equation } from "./equation.js";
import { layerDiagram } from "./layer_diagram.js";
import { rarelyOffScreen } from "./on_screen.js";
import { TokenFlow } from "./token_flow.js";
import { NAMES, NO_DEMONSTRATIONS, PRETRAINING, counted, labelOf, overflowed, signed } from "./words.js";

/** @import { State, Store } from "../state/store.js" */

const TOO_LARGE = 1e150; // its square is near the largest float

/** @param {Store} store */
export function insideView(store) {
  const equation = new Equation();
  const flow = new TokenFlow();
  const diagram = layerDiagram(equation, (token) => {
    flow.mark(token);
    diagram.element.style.setProperty("--token", String(token));
    diagram.element.classList.toggle("pg-pointing", token !== null);
  });
  const stepper = layerStepper(store);
  const choices = MODELS.map((model) =>
    button(NAMES[model], () => store.set({ model }), { class: `pg-${model}` }),
  );
  const next = button(
    "Next layer",
    () => store.set({ layer: (store.state.layer + 1) % (store.state.plane.depth + 1) }),
    { class: "pg-primary pg-next" },
  );
  const status = html("p", { class: "pg-status", role: "status" });
  const body = box(
    "pg-columns pg-even",
    diagram.element,
    box("pg-stack pg-flow", flow.element, stepper.element),
  );

  /** @param {State} state */
  function draw(state) {
    const { plane, layer } = state;
    const layers = soundLayers(state);
    MODELS.forEach((model, i) => assign(choices[i], { "aria-pressed": model === state.model }));
    write(next, layer < plane.depth ? "Next layer" : "Start again");
    body.hidden = !state.prompt.demonstrations.length;
    if (!layers.length) {
      write(status, state.weights ? NO_DEMONSTRATIONS : PRETRAINING);
      return;
    }
    const shown = Math.min(layer, layers.length);
    const stages = [layers[0].before, ...layers.map(({ after }) => after)];
    const slots = stages.map((tokens) => tokens[tokens.length - 1][2]);
    diagram.show(layers[Math.max(shown - 1, 0)], shown > 0);
    flow.show(stages, shown, state.prompt.reach);
    stepper.show(slots, shown);
    const cutShort = layers.length < plane.depth;
    write(
      status,
      cutShort ? `${overflowed("model")} The picture stops at layer ${layers.length}.` : story(slots, shown),
    );
  }

  const fresh = button("New task", () => store.set({ prompt: newTask(store.state.plane) }));
  const toolbar = box("pg-toolbar", next, box("pg-choice", ...choices), fresh);
  const element = box("pg-stack pg-picture", toolbar, equation.element, body, status);
  store.watch(["prompt", "weights", "model", "layer"], rarelyOffScreen(element, draw));
  return element;
}

/**
 * The layers before any overflow. Sorting by class shows the attention's blocks, and changes no result.
 * @param {State} state
 */
function soundLayers({ weights, model, prompt }) {
  const { demonstrations, query } = rotated(prompt);
  if (!weights || !demonstrations.length) return [];
  const layers = runLayers(
    weights[model],
    demonstrations.toSorted((a, b) => b.y - a.y),
    query.x,
  );
  const broken = layers.findIndex(({ after }) => !after.flat().every((value) => Math.abs(value) < TOO_LARGE));
  return broken < 0 ? layers : layers.slice(0, broken);
}

/** @param {number[]} slots The query's label slot after 0, 1, … layers. @param {number} layer */
function story(slots, layer) {
  const slot = slots[layer];
  const depth = slots.length - 1;
  if (layer === 0) return "This is the prompt as it arrives. The query's label slot is empty: it holds 0.";
  if (layer < depth) return `After layer ${layer} of ${depth}, the query's label slot holds ${signed(slot)}.`;
  const answer = slot
    ? `Its sign is the answer: class ${labelOf(slot)}.`
    : "That is a tie, which counts as a mistake.";
  return `After ${counted(depth, "layer")}, the query's label slot holds ${signed(slot)}. ${answer}`;
}

/**
 * One button for each layer, whose bar is the query's label slot there.
 * @param {Store} store
 */
function layerStepper(store) {
  const row = box("pg-stepper");
  return {
    element: box("pg-pile", html("small", {}, "The query's label slot, after each layer"), row),
    /** @param {number[]} slots @param {number} shown */
    show(slots, shown) {
      const full = largest(slots);
      if (row.children.length !== slots.length) {
        const stops = slots.map((_, layer) =>
          button([html("small"), box("pg-well", html("i")), layer ? String(layer) : "in"], () =>
            store.set({ layer }),
          ),
        );
        row.replaceChildren(...stops);
      }
      row.querySelectorAll("button").forEach((stop, layer) => {
        const slot = slots[layer];
        write(stop.children[0], signed(slot));
        const name = layer ? `Layer ${layer}` : "Input";
        assign(stop, {
          "aria-label": `${name}: ${signed(slot)}`,
          "aria-pressed": layer === shown,
          title: signed(slot),
          class: layer > shown ? "pg-ahead" : null,
          style: `--size: ${Math.abs(slot) / full}; --fill: ${shade(Math.sign(slot))}`,
        });
      });
    },
  };
}
