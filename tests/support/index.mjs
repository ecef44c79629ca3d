export * from "./browsers.mjs";
export * from "./deskside.mjs";
export * from "./namespace.mjs";
export * from "./scope.mjs";
export * from "./site.mjs";
export * from "./viewer.mjs";
export * from "./wait.mjs";
export * from "./whep.mjs";
