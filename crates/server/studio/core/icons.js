// Line icons on a grid of 24 units.

/** @type {Record<string, string>} */
const PATHS = {
  brush: "M20 4c-4 1-8 5-10 8l2 2c3-2 7-6 8-10zM9 14c-4 0-2 5-5 6 4 1 7-1 7-4z",
  close: "M6 6l12 12M18 6L6 18",
  command: "M5 7l5 5-5 5M13 17h6",
  compare: "M12 3v18M8 6H4v12h4M16 6h4v12h-4",
  create: "M4 7h8M16 7h4M14 4v6M4 17h4M12 17h8M10 14v6",
  details: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 11v5M12 8v.1",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  eraser: "M14 4l6 6-9 9H7l-3-3v-2zM9 9l6 6M11 19h9",
  gallery: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  keys: "M3 6h18v12H3zM7 10h.1M12 10h.1M17 10h.1M8 14h8",
  minus: "M6 12h12",
  move: "M12 3v18M3 12h18M9 6l3-3 3 3M9 18l3 3 3-3M6 9l-3 3 3 3M18 9l3 3-3 3",
  next: "M9 5l7 7-7 7",
  open: "M3 6h6l2 2h10v11H3z",
  picture: "M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 4M15.5 9h.1",
  plus: "M6 12h12M12 6v12",
  previous: "M15 5l-7 7 7 7",
  redo: "M15 5l4 4-4 4M19 9h-9a5 5 0 000 10h4",
  reuse: "M5 11V9a2 2 0 012-2h12M16 4l3 3-3 3M19 13v2a2 2 0 01-2 2H5M8 14l-3 3 3 3",
  search: "M10.5 4a6.5 6.5 0 100 13 6.5 6.5 0 000-13zM15.5 15.5L20 20",
  stop: "M7 7h10v10H7z",
  theme: "M12 4a8 8 0 100 16 8 8 0 000-16zM12 4v16M12 8h6M12 12h8M12 16h6",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M9 5L5 9l4 4M5 9h9a5 5 0 010 10h-4",
  upscale: "M14 4h6v6M20 4l-7 7M4 13h7v7H4zM4 9V4h5M20 15v5h-5",
  vary: "M9 9h11v11H9zM5 15H4V4h11v1",
};

/** @param {string} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
