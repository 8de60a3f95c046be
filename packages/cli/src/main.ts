import { Command } from "commander";

await new Command("refinery").description("Open, refine and run StableHLO models.").parseAsync();
