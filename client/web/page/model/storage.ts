// What the browser keeps for the page. Its settings may forbid that, and the page then works without.

type Area = "localStorage" | "sessionStorage";

export function recall(area: Area, key: string): string {
  try {
    return window[area].getItem(`tracerd.${key}`) ?? "";
  } catch {
    return "";
  }
}

export function remember(area: Area, key: string, value: string): void {
  try {
    window[area].setItem(`tracerd.${key}`, value);
  } catch {
    // It lasts until the page is left.
  }
}
