// Written by skillpm. It keeps from the model one skill that only a person may start.

/** @type {{ skill: string }} */
const { skill } = JSON.parse("{}");

/** @typedef {string | Record<string, any> | undefined} Rules */

/** @type {(rules: Rules) => Record<string, any>} */
const asMap = (rules) => (typeof rules === "string" ? { "*": rules } : { ...rules });

export default async () => ({
  /** @param {{ permission: Rules }} config */
  config: async (config) => {
    const { skill: skills, ...others } = asMap(config.permission);
    // The last rule that matches counts.
    config.permission = { ...others, skill: { ...asMap(skills), [skill]: "deny" } };
  },
});
