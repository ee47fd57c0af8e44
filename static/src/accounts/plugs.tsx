import type { Plugs } from "../room/plugs.ts";
import { AccountButton } from "./AccountMenu.tsx";

export const accountPlugs: Plugs = { HeaderActions: AccountButton };
