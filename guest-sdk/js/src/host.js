export const host = Reflect.get(globalThis, "shamalHost");
