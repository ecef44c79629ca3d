// What others have built on, as a list of facts, so that one version's can be held against another's.

const nameOf = ($ref) => $ref.split("/").at(-1);

/** The names of the schemas that `part` leads to. */
function reached(part, schemas, found = new Set()) {
  for (const [, name] of JSON.stringify(part).matchAll(/"#\/components\/schemas\/([^"]+)"/g)) {
    if (!found.has(name)) reached(schemas[name], schemas, found.add(name));
  }
  return found;
}

/** A variant goes by its tag, as its place in the list may change. */
function tagOf({ properties = {}, allOf = [] }) {
  const tag = Object.values(properties).find((it) => it.enum?.length === 1);
  return tag ? `(${tag.enum[0]})` : allOf.map(tagOf).join("");
}

function* shape(place, schema, use) {
  if (schema.$ref) yield `${place} is ${nameOf(schema.$ref)}`;
  // An answer may stop being null, and breaks nobody.
  for (const type of [schema.type ?? []].flat()) {
    if (type !== "null" || use.sent) yield `${place} is ${type}`;
  }
  for (const value of schema.enum ?? []) yield `${place} can be ${JSON.stringify(value)}`;
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    yield `${place} has ${name}`;
    yield* shape(`${place}.${name}`, field, use);
  }
  for (const name of schema.required ?? []) {
    if (use.answered) yield `${place} always has ${name}`;
    if (use.sent) yield `${place} needs ${name}`;
  }
  if (schema.items) yield* shape(`${place}[]`, schema.items, use);
  if (schema.additionalProperties) yield* shape(`${place}{}`, schema.additionalProperties, use);
  for (const part of schema.allOf ?? []) yield* shape(place, part, use);
  for (const variant of schema.oneOf ?? schema.anyOf ?? []) {
    yield* shape(place + tagOf(variant), variant, use);
  }
}

function* bodies(place, { content = {} }, use) {
  for (const [type, { schema = {} }] of Object.entries(content)) {
    yield `${place} can be ${type}`;
    yield* shape(`${place} ${type}`, schema, use);
  }
}

export function* apiFacts({ paths, components: { schemas } }) {
  const [inputs, outputs] = [[], []];
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const { operationId, parameters = [], requestBody = {}, responses } = operation;
      const route = `${method.toUpperCase()} ${path}`;
      yield `${route} is ${operationId}`;
      for (const { name, required, schema = {}, in: where } of parameters) {
        yield* shape(`${route} ${where} ${name}`, schema, { sent: true });
        if (required) yield `${route} needs ${where} ${name}`;
      }
      if (requestBody.required) yield `${route} needs a body`;
      yield* bodies(`${route} body`, requestBody, { sent: true });
      for (const [status, response] of Object.entries(responses)) {
        yield `${route} answers ${status}`;
        yield* bodies(`${route} ${status}`, response, { answered: true });
      }
      inputs.push(parameters, requestBody);
      outputs.push(responses);
    }
  }
  const [sent, answered] = [inputs, outputs].map((part) => reached(part, schemas));
  for (const [name, schema] of Object.entries(schemas)) {
    yield* shape(name, schema, { sent: sent.has(name), answered: answered.has(name) });
  }
}

/** From docs/settings.md, which a unit test keeps in step with the code. */
export function* settingFacts(reference) {
  for (const [, name] of reference.matchAll(/^\| `(\w+)` \|/gm)) yield `setting ${name}`;
}

export function* metricFacts({ text, samples }) {
  for (const [, name, type] of text.matchAll(/^# TYPE (\w+) (\w+)$/gm)) {
    yield `metric ${name} is a ${type}`;
    for (const sample of samples.filter((it) => [name, `${name}_count`].includes(it.name))) {
      for (const label of Object.keys(sample.labels)) yield `metric ${name} has the label ${label}`;
    }
  }
}

/** Each promise that is gone, and each new demand of something that was already there. */
export function losses(old, now) {
  const [before, after] = [new Set(old), new Set(now)];
  const isDemand = (fact) => fact.includes(" needs ");
  const places = new Set([...before].map((fact) => fact.split(/ (?:is|has) /)[0]));
  const gone = [...before].filter((fact) => !isDemand(fact) && !after.has(fact));
  const demands = [...after].filter(
    (fact) => isDemand(fact) && !before.has(fact) && places.has(fact.split(" needs ")[0]),
  );
  return [...gone.map((fact) => `gone: ${fact}`), ...demands.map((fact) => `new: ${fact}`)];
}
