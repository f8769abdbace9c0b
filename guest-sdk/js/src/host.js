export const host = globalThis.shamalHost;
