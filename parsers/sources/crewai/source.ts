import { dirname } from 'node:path';
import type { Aspect } from '../../../src/trace/run.js';
import { type Source, toolTable } from '../source.js';
import { holdsBusEvents, isConsoleOutput, isLogEntry, isLogText, roleFilesNear } from './marks.js';

/** CrewAI's own tools and those of crewai_tools, under the names that `toolName` gives them. */
const TOOLS = toolTable(
  [[], 'delegate_work_to_coworker ask_question_to_coworker wait'],
  [
    ['fetch'],
    `arxiv_paper_fetcher_and_downloader brave_image_search brave_llm_context brave_local_poi_descriptions
     brave_local_po_is brave_news_search brave_search brave_video_search brave_web_search
     bright_data_dataset_tool bright_data_serp_search bright_data_web_unlocker_scraping
     browserbase_web_load_tool exa_search_tool firecrawl_web_crawl_tool firecrawl_web_scrape_tool
     firecrawl_web_search_tool google_search google_shopping hyperbrowser_web_load_tool
     jina_scrape_website_tool job_search linkup_search_tool news_search oxylabs_amazon_product_scraper_tool
     oxylabs_amazon_search_scraper_tool oxylabs_google_search_scraper_tool oxylabs_universal_scraper_tool
     parallel_web_search_tool read_a_website_content read_content_from_a_url read_website_content
     scholar_search scrapegraph_website_scraper scrapfly_web_scraping_api_tool search_a_code_docs_content
     search_a_youtube_channels_content search_a_youtube_video_content search_a_github_repos_content
     search_in_a_specific_website search_the_internet search_the_internet_with_serper spider_tool
     tavily_get_research tavily_research tavily_search tavily_extractor_tool webpage_to_markdown
     serper_scrape_website`,
  ],
  [
    ['read'],
    `azure_document_db_vector_search_tool bedrock_knowledge_base_retriever_tool
     couchbase_fts_vector_search_tool db2vector_search_tool knowledge_base list_files_in_directory
     mongo_db_vector_search_tool optical_character_recognition_tool oracle_vector_search_tool
     qdrant_vector_search_tool read_a_files_content s3_reader_tool search_a_csvs_content
     search_a_docxs_content search_a_jsons_content search_a_mdxs_content search_a_pdfs_content
     search_a_xmls_content search_a_databases_table_content search_a_databases_table_s_content
     search_a_directorys_content search_a_txts_content vision_tool weaviate_vector_search_tool`,
  ],
  [
    ['read', 'write'],
    `databricks_sql_query daytona_sandbox_files e2b_sandbox_files file_compressor_tool nl2sql_tool
     snowflake_database_search`,
  ],
  [
    ['execute'],
    'code_interpreter daytona_sandbox_exec daytona_sandbox_python e2b_sandbox_exec e2b_sandbox_python',
  ],
  [['fetch', 'send'], 'multion_browse_tool web_automation_tool'],
  [['write'], 'file_writer_tool'],
  [['write', 'send'], 's3_writer_tool'],
);

const ALL_BUT_TASK_ORDER: Aspect[] = ['tools', 'arguments', 'results', 'delegation', 'tokens'];

export const crewai: Source = {
  client: 'crewai',
  title: 'CrewAI',
  tools: TOOLS,
  fullerTrace: 'Record a full trace with `agent-certify wrap -o run.jsonl -- python crew.py`.',
  storage: { neighbours: (path) => roleFilesNear(dirname(path)).flat() },
  formats: [
    {
      name: 'crewai-events',
      missing: [],
      detect: ({ records }) => records.some(holdsBusEvents),
      load: async () => (await import('./bus.js')).busParser,
    },
    {
      name: 'crewai-task-db',
      missing: ['tokens', 'times'],
      detect: ({ tables }) => tables.includes('latest_kickoff_task_outputs'),
      load: async () => (await import('./task-database.js')).taskDatabaseParser,
    },
    {
      name: 'crewai-log-json',
      missing: ALL_BUT_TASK_ORDER,
      detect: ({ records }) => records.some(isLogEntry),
      load: async () => (await import('./log.js')).jsonLogParser,
    },
    {
      name: 'crewai-log',
      missing: ALL_BUT_TASK_ORDER,
      detect: isLogText,
      load: async () => (await import('./log.js')).textLogParser,
    },
    {
      name: 'crewai-console',
      // It cuts arguments and results short, and wraps them in mid-word.
      missing: ['flows', 'tokens', 'times'],
      detect: isConsoleOutput,
      load: async () => (await import('./console.js')).consoleParser,
    },
  ],
};
