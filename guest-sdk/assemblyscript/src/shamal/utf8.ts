const REPLACEMENT: u32 = 0xfffd;

/** Decodes as the web does, with U+FFFD for each bad sequence. The library's decoder would swallow the text after one. */
export function decodeLossily(at: usize, size: usize): string {
  const end = at + size;
  const text = changetype<string>(__new(2 * size, idof<string>()));
  let to = changetype<usize>(text);
  while (at < end) {
    const lead = u32(load<u8>(at++));
    let point = lead;
    if (lead >= 0xc2 && lead <= 0xf4) {
      let left: u32 = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
      // The second byte's range rules out long forms, surrogates and what is past U+10FFFF.
      let low: u32 = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
      let high: u32 = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
      for (point &= 0x3f >> left; left > 0 && at < end; left--, at++) {
        const next = u32(load<u8>(at));
        if (next < low || next > high) break;
        point = (point << 6) | (next & 0x3f);
        low = 0x80;
        high = 0xbf;
      }
      if (left > 0) point = REPLACEMENT;
    } else if (lead >= 0x80) point = REPLACEMENT;

    if (point > 0xffff) {
      store<u16>(to, 0xd800 | ((point - 0x10000) >> 10));
      to += 2;
      point = 0xdc00 | (point & 0x3ff);
    }
    store<u16>(to, point);
    to += 2;
  }
  return text.substring(0, i32((to - changetype<usize>(text)) / 2));
}
