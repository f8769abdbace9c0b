// What the guests share.

/** @type {import("shamal").Definition} */
export const lifecycle = {
  fields: [],
  streams: { side: ["value"] },
  open({ config }) {
    if (config.refuse !== undefined) {
      throw new Error(String(config.refuse));
    }
  },
  close: () => console.info("closed"),
};
