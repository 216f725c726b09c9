import { UsageView } from "./UsageView";

export const TenantUsage = ({ slug }: { slug: string }) => <UsageView slug={slug} />;
