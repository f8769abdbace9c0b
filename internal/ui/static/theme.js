// Light or dark: the system's choice, until the user makes one.
const key = "shamal.theme";
const { dataset } = document.documentElement;

export function restoreTheme() {
  const chosen = localStorage.getItem(key);
  if (chosen) dataset.theme = chosen;
}

export function toggleTheme() {
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  localStorage.setItem(key, dataset.theme);
}
