export const owns = (name: string): string => (/s$/i.test(name) ? `${name}'` : `${name}'s`);

export const count = (many: number, noun: string): string =>
  `${many} ${noun}${many === 1 ? "" : "s"}`;
