// The choices for a new game, and the strength. They outlast a reload.

import { $ } from "./elements.js";

const NAMES = ["size", "colour", "strength", "handicap", "komi"];

export function setUpChoices(about, kept) {
  for (const size of about.sizes) $("#size").add(new Option(`${size}×${size}`, size, false, size === about.size));
  for (const { name, simulations } of about.strengths) {
    $("#strength").add(new Option(name, simulations, false, true));
    $("#strength").lastChild.title = simulations ? `${simulations} simulations a move` : "No search";
  }
  for (let stones = 0; stones <= about.most_handicap; stones++) $("#handicap").add(new Option(stones || "None", stones));
  $("#colour").value = about.colour;
  $("#komi").value = $("#komi").placeholder = about.komi;
  for (const name of NAMES) {
    const control = $(`#${name}`);
    const value = kept.choices[name];
    const isOffered = !control.options || [...control.options].some((option) => option.value === value);
    if (value !== undefined && isOffered) control.value = value;
    control.addEventListener("change", () => kept.update({ choices: { ...kept.choices, [name]: control.value } }));
  }
}

export const strength = () => Number($("#strength").value);

export function newGame() {
  const komi = $("#komi").value === "" ? null : Number($("#komi").value);
  return { size: Number($("#size").value), colour: $("#colour").value, handicap: Number($("#handicap").value), komi };
}
