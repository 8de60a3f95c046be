declare module "temml/temml.js" {
  export { default } from "temml";
}

declare module "temml/src/*";
