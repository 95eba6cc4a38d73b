// Prints figures as the command does.

export function bytes(n) {
  const units = ["B", "KB", "MB", "GB", "TB", "PB", "EB"];
  let unit = 0;
  for (; n >= 1024; n /= 1024) unit++;
  return `${Number(n.toPrecision(4))} ${units[unit]}`;
}

export function percent(share) {
  return `${share < 0.095 ? Number((100 * share).toPrecision(2)) : Math.round(100 * share)}%`;
}

export function count(n, noun) {
  return `${n.toLocaleString("en-US")} ${noun}${n === 1 ? "" : "s"}`;
}

export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
