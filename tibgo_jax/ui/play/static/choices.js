// The choices for a new game, the strength and the overlay. They outlast a reload.

import { $ } from "./elements.js";

const NAMES = ["size", "colour", "strength", "handicap", "komi"];

export function setUpChoices(about, kept) {
  for (const size of about.sizes) $("#size").add(new Option(`${size}×${size}`, size, false, size === about.size));
  for (const { name, simulations } of about.strengths) {
    $("#strength").add(new Option(name, simulations, false, true));
    $("#strength").lastChild.title = simulations ? `${simulations} simulations a move` : "No search";
  }
  $("#colour").value = about.colour;
  $("#komi").value = $("#komi").placeholder = about.komi;
  const offerStones = () => {
    const [select, most] = [$("#handicap"), about.most_handicap[$("#size").value]];
    const chosen = Math.min(Number(select.value), most);
    select.replaceChildren(...Array.from({ length: most + 1 }, (_, stones) => new Option(stones || "None", stones)));
    select.value = chosen;
  };
  $("#size").addEventListener("change", offerStones);
  const keep = (name, value) => kept.update({ choices: { ...kept.choices, [name]: value } });
  for (const radio of $("#overlay").querySelectorAll("input")) {
    radio.checked = radio.value === (kept.choices.overlay ?? "");
    radio.addEventListener("change", () => keep("overlay", radio.value));
  }
  for (const name of NAMES) {
    if (name === "handicap") offerStones();
    const control = $(`#${name}`);
    const value = kept.choices[name];
    const isOffered = !control.options || [...control.options].some((option) => option.value === value);
    if (value !== undefined && isOffered) control.value = value;
    control.addEventListener("change", () => keep(name, control.value));
  }
}

export const strength = () => Number($("#strength").value);

export function newGame() {
  const komi = $("#komi").value === "" ? null : Number($("#komi").value);
  return { size: Number($("#size").value), colour: $("#colour").value, handicap: Number($("#handicap").value), komi };
}
