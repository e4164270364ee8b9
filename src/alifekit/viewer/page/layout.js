// Where a network's neurons go: a column for each depth, unless a lobe has a position of its own.

const TITLE = 30, MOST_LABELLED = 24, PITCH = 23;

// Returns each neuron's place in the order of the lobes, each lobe's title place, and the height.
export function arrange(lobes, width) {
  const free = lobes.filter((lobe) => !lobe.position);
  const depths = [...new Set(free.map((lobe) => lobe.depth))].sort((a, b) => a - b);
  const grids = new Map(lobes.map((lobe) => [lobe, grid(lobe.neurons.length)]));
  const tall = (group) => group.reduce((sum, lobe) => sum + grids.get(lobe).height, 0);
  const columns = depths.map((depth) => free.filter((lobe) => lobe.depth === depth));
  const height = Math.max(200, ...columns.map(tall), ...lobes.map((lobe) => tall([lobe]))) + 16;
  for (const column of columns) { // A column with room to spare spreads out.
    const stretch = Math.min(1.9, (0.85 * height) / tall(column));
    for (const shape of column.map((lobe) => grids.get(lobe))) {
      shape.step = shape.pitch * (shape.rows === shape.count ? Math.max(stretch, 1) : 1);
      shape.height += (shape.rows - 1) * (shape.step - shape.pitch);
    }
  }
  const margin = (group = lobes) => {
    const longest = Math.max(6, ...group.flatMap((lobe) => lobe.neurons.slice(0, MOST_LABELLED).map((name) => name.length)));
    return Math.min(34 + 6 * longest, 132);
  };
  const [left, right] = [margin(columns[0]), margin(columns.at(-1))];
  const across = (share) => left + share * (width - left - right);
  const neurons = [], titles = [];
  for (const lobe of lobes) {
    const { rows, pitch, step = pitch, count, height: own } = grids.get(lobe), rank = depths.indexOf(lobe.depth);
    let x, top;
    if (lobe.position) {
      [x, top] = [across(lobe.position[0]), 6 + lobe.position[1] * (height - own - 12)];
    } else {
      const column = columns[rank], gap = (height - tall(column)) / (column.length + 1), place = column.indexOf(lobe);
      x = across(depths.length > 1 ? rank / (depths.length - 1) : 0.5);
      top = tall(column.slice(0, place)) + gap * (place + 1);
    }
    titles.push({ x, y: top + 13 });
    const wide = (Math.ceil(count / rows) - 1) * pitch;
    lobe.neurons.forEach((name, index) => neurons.push({
      lobe, name, index,
      x: x - wide / 2 + Math.floor(index / rows) * pitch,
      y: top + TITLE + 3 + (index % rows) * step,
      radius: wide ? Math.min(pitch * 0.36, 6) : pitch * 0.36,
      side: wide ? 0 : x < width / 3 ? -1 : 1,
    }));
  }
  return { neurons, titles, height };
}

// A lobe is one labelled column, or a block of small neurons if it is large.
function grid(count) {
  const rows = count <= MOST_LABELLED ? count : Math.ceil(Math.sqrt(count * 4));
  const pitch = count <= MOST_LABELLED ? PITCH : Math.min(count <= 40 ? 24 : 14, 330 / rows);
  return { count, rows, pitch, height: TITLE + rows * pitch - 4 };
}
