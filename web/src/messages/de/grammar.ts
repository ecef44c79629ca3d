export const owns = (name: string): string => (/[sßxz]$/i.test(name) ? `${name}’` : `${name}s`);
