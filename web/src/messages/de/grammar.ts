export const owns = (name: string): string => (/[sßxz]$/i.test(name) ? `${name}’` : `${name}s`);

export const count = (many: number, one: string, more: string): string =>
  `${many} ${many === 1 ? one : more}`;
