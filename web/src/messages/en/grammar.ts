export const owns = (name: string): string => (/s$/i.test(name) ? `${name}'` : `${name}'s`);
